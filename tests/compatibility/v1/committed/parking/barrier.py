def is_open():
    return False
