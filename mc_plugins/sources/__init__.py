"""Where input comes from and where output goes: locations, downloads, the hub, limits and atomic writes."""
