"""Passwords, client secrets and webhook addresses: in the keyring, or in the machine's own store."""
