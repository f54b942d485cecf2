"""The monthly job. `runner.py` calls the steps in order."""
