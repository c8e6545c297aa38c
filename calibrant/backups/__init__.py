"""The database and the images in one file, which either kind of database can take back."""
