"""Uploading a finished file by FTP, FTPS or SFTP, so that the server never shows half of it."""
