"""Code that runs inside the Python of the gated project. It needs only pytest, and Python 3.8."""
