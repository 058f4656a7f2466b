message: from the file
size: small
