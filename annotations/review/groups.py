from annotations.review.slices import DIFFICULTY, THIN

__all__ = ["DIFFICULTY", "THIN"]
