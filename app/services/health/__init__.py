"""What is wrong with the service now, judged from what all of its processes report."""
