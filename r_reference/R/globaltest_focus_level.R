# globaltest's focus level procedure. above holds the positions of each set's ancestors, and focus those of the level.
# Uses: globaltest_gt
globaltest_focus_level <- function(x, sets, above, focus, ...) {
  test <- gt_object(x, sets, ...)
  ids <- as.character(seq_along(sets))
  ancestors <- stats::setNames(lapply(above, as.character), ids)
  offspring <- split(rep(ids, lengths(above)), factor(unlist(above), ids))
  adjusted <- globaltest::focusLevel(test, test@subsets, ids[focus], ancestors, offspring, trace = FALSE)
  adjusted@extra$focuslevel[match(ids, names(adjusted))]
}
