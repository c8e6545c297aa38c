"""How pages write dates. A time names its zone, since the server's is seldom the reader's."""

DATE_FORMAT = "j M Y"
DATETIME_FORMAT = "j M Y, H:i T"
TIME_FORMAT = "H:i T"
