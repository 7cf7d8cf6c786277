from dataclasses import astuple

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.spatial.distance import cdist
from scipy.special import ndtr
from scipy.stats import multivariate_normal, norm

from reward.classifier import Classifier
from reward.expectation_propagation import cavities
from reward.kernel_fitting import fitted, log_evidence, with_kernel
from reward.kernels import PaperKernel
from reward.likelihood import Flips, estimate_flips


def integrated_moments(label, mean, variance, flips):
    deviation = np.sqrt(variance)

    def moment(power):
        def density(f):
            yes = flips.yes_to_failure * ndtr(-f) + (1 - flips.no_to_success) * ndtr(f)
            no = (1 - flips.yes_to_failure) * ndtr(-f) + flips.no_to_success * ndtr(f)
            return f**power * (yes if label > 0 else no) * norm.pdf(f, mean, deviation)

        return quad(density, mean - 12 * deviation, mean + 12 * deviation, epsabs=0, epsrel=1e-9)[0]

    mass, first, second = map(moment, range(3))
    return np.log(mass), first / mass, second / mass - (first / mass) ** 2


def labelled(count, seed=0):
    rng = np.random.default_rng(seed)
    classifier = Classifier(PaperKernel(1.0, 3.0, 0.1))
    for point in rng.normal(size=(count, 2)):
        classifier = classifier.with_label(point, point[0] + 0.5 * rng.normal() > 0)
    return classifier


@pytest.mark.parametrize("label", [1.0, -1.0])
@pytest.mark.parametrize(("mean", "variance"), [(0.1, 1), (2.5, 0.2), (-4, 9), (7, 0.5), (1, 100)])
@pytest.mark.parametrize("flips", [Flips(), Flips(0.69, 0.016)])
def test_tilted_moments_equal_numerical_integration(label, mean, variance, flips):
    found = flips.tilted_moments(np.array(label), np.array(mean), np.array(variance))
    assert found == pytest.approx(
        integrated_moments(label, mean, variance, flips), rel=1e-6, abs=1e-9
    )


def test_at_the_fixed_point_every_marginal_has_the_integrated_moments():
    classifier = labelled(12)
    prior = classifier.prior
    tilted = zip(classifier.labels, *cavities(prior, classifier.sites), strict=True)
    expected = np.array([integrated_moments(*each, Flips())[1:] for each in tilted]).T
    covariance = np.linalg.inv(np.linalg.inv(prior) + np.diag(classifier.sites.precision))
    marginals = np.array([covariance @ classifier.sites.shift, np.diag(covariance)])
    assert marginals == pytest.approx(expected, abs=5e-3)


def test_predictions_and_evidence_are_close_to_the_exact_posteriors():
    """Under a probit link both are Gaussian orthant probabilities."""
    classifier, new = labelled(5), np.array([[0.4, -0.2]])

    def gram(points):
        return 9 * np.exp(-cdist(points, points, "sqeuclidean") / 2) + 0.01 * np.eye(len(points))

    def evidence(points, labels):
        covariance = np.outer(labels, labels) * gram(points) + np.eye(len(labels))
        return multivariate_normal(cov=covariance, seed=0).cdf(np.zeros(len(labels)))

    exact = evidence(classifier.points, classifier.labels)
    joint = evidence(np.vstack([classifier.points, new]), np.append(classifier.labels, 1))
    assert classifier.probability(new)[0] == pytest.approx(joint / exact, abs=0.01)
    assert log_evidence(classifier)[0] == pytest.approx(np.log(exact), abs=0.05)


def test_the_gradient_is_that_of_the_ep_evidence():
    classifier = with_kernel(labelled(20), np.log([1.3, 2.0, 0.5]))
    logs, step = np.log(astuple(classifier.kernel)), 0.01

    def evidence(shift):
        return log_evidence(with_kernel(classifier, logs + shift))[0]

    slopes = [(evidence(shift) - evidence(-shift)) / (2 * step) for shift in step * np.eye(3)]
    assert log_evidence(classifier)[1] == pytest.approx(slopes, abs=5e-3)


def test_fitting_raises_the_evidence():
    classifier = with_kernel(labelled(40), np.log([0.3, 1.0, 0.1]))
    assert log_evidence(fitted(classifier))[0] > log_evidence(classifier)[0] + 3


@pytest.mark.parametrize("rates", [(0.0, 0.0), (0.15, 0.15), (0.69, 0.016)])
def test_a_raters_flip_rates_are_recovered(rates):
    rng = np.random.default_rng(0)
    success = rng.random(2000) < 0.7
    yes = rng.random(2000) < np.where(success, 1 - rates[1], rates[0])
    found = estimate_flips(np.where(yes, 1.0, -1.0), success.astype(float))
    assert astuple(found) == pytest.approx(rates, abs=0.03)
