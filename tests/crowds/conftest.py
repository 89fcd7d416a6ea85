# They take half of the machine's process ids, so they run only when named: `make crowds`.
collect_ignore = ["test_crowds.py"]
