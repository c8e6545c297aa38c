"""`judge check`: whether a judge works, found out on made-up items before a run is paid for."""
