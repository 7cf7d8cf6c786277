from dataclasses import astuple

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import ndtr
from scipy.stats import multivariate_normal, norm

from reward.classifier import Classifier, Kernel
from reward.expectation_propagation import cavities, marginals, tilted_moments


def integrated_moments(label, mean, variance):
    deviation = np.sqrt(variance)

    def moment(power):
        def density(f):
            return f**power * ndtr(label * f) * norm.pdf(f, mean, deviation)

        return quad(density, mean - 12 * deviation, mean + 12 * deviation, epsabs=0, epsrel=1e-9)[0]

    mass, first, second = map(moment, range(3))
    return np.log(mass), first / mass, second / mass - (first / mass) ** 2


def labelled(count, seed=0):
    rng = np.random.default_rng(seed)
    classifier = Classifier.empty(2)
    for point in rng.normal(size=(count, 2)):
        classifier = classifier.with_label(point, point[0] + 0.5 * rng.normal() > 0)
    return classifier


@pytest.mark.parametrize("label", [1.0, -1.0])
@pytest.mark.parametrize(("mean", "variance"), [(0.1, 1), (2.5, 0.2), (-4, 9), (7, 0.5), (1, 100)])
def test_tilted_moments_equal_numerical_integration(label, mean, variance):
    found = tilted_moments(np.array(label), np.array(mean), np.array(variance))
    assert found == pytest.approx(integrated_moments(label, mean, variance), rel=1e-6, abs=1e-9)


def test_at_the_fixed_point_every_marginal_has_the_integrated_moments():
    classifier = labelled(12)
    prior = classifier.kernel.matrix(classifier.points)
    tilted = zip(classifier.labels, *cavities(prior, classifier.sites), strict=True)
    expected = np.array([integrated_moments(*each)[1:] for each in tilted]).T
    assert np.array(marginals(prior, classifier.sites)) == pytest.approx(expected, abs=5e-3)


def test_predictions_and_evidence_are_close_to_the_exact_posteriors():
    """Under a probit link both are Gaussian orthant probabilities."""
    classifier, new = labelled(5), np.array([[0.4, -0.2]])

    def evidence(points, labels):
        covariance = np.outer(labels, labels) * classifier.kernel.matrix(points) + np.eye(
            len(labels)
        )
        return multivariate_normal(cov=covariance, seed=0).cdf(np.zeros(len(labels)))

    exact = evidence(classifier.points, classifier.labels)
    joint = evidence(np.vstack([classifier.points, new]), np.append(classifier.labels, 1))
    assert classifier.probability(new)[0] == pytest.approx(joint / exact, abs=0.01)
    assert classifier.log_evidence()[0] == pytest.approx(np.log(exact), abs=0.05)


def test_the_gradient_from_gpytorch_is_that_of_the_ep_evidence():
    classifier = labelled(20).with_kernel(Kernel(1.3, 2.0, 0.5))
    logs, step = np.log(astuple(classifier.kernel)), 0.01

    def evidence(shift):
        return classifier.with_kernel(Kernel(*np.exp(logs + shift))).log_evidence()[0]

    slopes = [(evidence(shift) - evidence(-shift)) / (2 * step) for shift in step * np.eye(3)]
    assert classifier.log_evidence()[1] == pytest.approx(slopes, abs=5e-3)


def test_fitting_raises_the_evidence():
    classifier = labelled(40).with_kernel(Kernel(0.3, 1.0, 0.1))
    assert classifier.fitted().log_evidence()[0] > classifier.log_evidence()[0] + 3
