"""What clustering, PCA, CCA and PLS share: their input, their results and how those are stored."""
