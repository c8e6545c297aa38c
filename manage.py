#!/usr/bin/env python
from calibrant.cli import main

if __name__ == "__main__":
    main()
