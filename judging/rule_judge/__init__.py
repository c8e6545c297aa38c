"""The judge behind provider `rules`. It uses no model and sees no image: it compares texts."""
