"""The only code that runs users' code: functions, scripts and programs, on a PC or a board.

It stands alone: it needs Python 3.8 and numpy, imports nothing from the rest of preproc-guard, and works
under any name, so it can be copied to a board or loaded into the user's own environment.
"""
