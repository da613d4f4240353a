"""A job in the form that R references take."""

from tests.simulate import one_study


def prepared(job, min_size=15, max_size=500):
    """The job's fit and its matched sets."""
    study = one_study(job.adata, job.design)
    return study.fit, job.sets.match(study.genes, min_size, max_size)
