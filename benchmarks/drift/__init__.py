"""Does a model keep to a recorded decision when the textbook solution breaks it?"""
