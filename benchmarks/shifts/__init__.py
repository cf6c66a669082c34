"""How often the vertical shift is caught, how often other turns fire, and what detection costs."""
