"""Does the gate let a hidden failure through, does it refuse honest work, and what does it cost?"""
