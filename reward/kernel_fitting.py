"""Fitting the paper's kernel by EP's marginal likelihood (Rasmussen and Williams, 2006, 5.5.2)."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from reward.classifier import Classifier
from reward.expectation_propagation import Posterior, log_site_scales
from reward.kernels import PaperKernel

# Of the lengthscale, amplitude and noise. Separable labels would drive the first two to infinity.
_BOUNDS = ((0.1, 10.0), (0.3, 10.0), (0.01, 3.0))
_MAX_EVALUATIONS = 15


def _logs(classifier: Classifier) -> np.ndarray:
    return np.log(list(vars(classifier.kernel).values()))


def log_evidence(classifier: Classifier) -> tuple[float, np.ndarray]:
    """EP's log marginal likelihood, and its gradient in the logs of the kernel's fields.

    At EP's fixed point, the gradient is that of a regression on the sites. With w its weights and
    C the prior plus the sites' variances, that is ½ tr((w wᵀ − C⁻¹) ∂K).
    """
    kernel, sites = classifier.kernel, classifier.sites
    assert isinstance(kernel, PaperKernel)
    posterior = Posterior.of(classifier.prior, sites)
    whitening = posterior.inverse_factor * posterior.root
    misfit = posterior.weights @ (sites.shift / sites.precision)
    gaussian = np.log(whitening.diagonal() / np.sqrt(2 * np.pi)).sum() - misfit / 2
    pull = np.outer(posterior.weights, posterior.weights) - whitening.T @ whitening
    gradient = [np.vdot(pull, each) / 2 for each in kernel.gradients(classifier.points)]
    scales = log_site_scales(classifier.prior, classifier.labels, classifier.flips, sites)
    return float(gaussian) + scales, np.array(gradient)


def with_kernel(classifier: Classifier, logs: np.ndarray) -> Classifier:
    return replace(classifier, kernel=PaperKernel(*np.exp(logs).tolist())).settled()


def fitted(classifier: Classifier) -> Classifier:
    latest = classifier

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal latest
        latest = with_kernel(latest, logs)
        evidence, gradient = log_evidence(latest)
        return -evidence, -gradient

    result = minimize(
        loss,
        _logs(classifier),
        jac=True,
        method="L-BFGS-B",
        bounds=np.log(_BOUNDS),
        options={"maxfun": _MAX_EVALUATIONS, "ftol": 1e-3},
    )
    return with_kernel(latest, result.x)
