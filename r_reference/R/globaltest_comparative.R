# The share of random sets whose z score in globaltest's linear model beats each set's own.
# Uses: globaltest_gt
globaltest_comparative <- function(x, sets, outcome, null, draws) {
  globaltest::comparative(gt_object(x, sets, outcome, null, "linear"), N = draws, trace = FALSE)@extra$comparative
}
