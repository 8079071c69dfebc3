"""The web page of `honeybee serve`, in Chromium."""
