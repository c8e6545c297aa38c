from calibration.models.gate import Attempt, Promotion

__all__ = ["Attempt", "Promotion"]
