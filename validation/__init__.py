"""Agreement with R: the cases, their recorded R outputs and the tests that run them."""
