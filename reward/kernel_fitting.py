"""Fitting the paper's kernel by EP's marginal likelihood, with gradients from GPyTorch."""

from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import minimize

from reward.classifier import Classifier, SiteRegression
from reward.expectation_propagation import log_site_scales
from reward.kernels import PaperKernel

# Of the lengthscale, amplitude and noise. Separable labels would drive the first two to infinity.
_BOUNDS = ((0.1, 10.0), (0.3, 10.0), (0.01, 3.0))
_MAX_EVALUATIONS = 15


def log_evidence(classifier: Classifier) -> tuple[float, np.ndarray]:
    """EP's log marginal likelihood, and its gradient in the logs of the kernel's fields."""
    model = SiteRegression(classifier.points, classifier.sites, classifier.kernel)
    gaussian = model.likelihood(model(*model.train_inputs)).log_prob(model.train_targets)
    logs = (
        model.covariance.base_kernel.raw_lengthscale,
        model.covariance.raw_outputscale,
        model.likelihood.second_noise_covar.raw_noise,
    )
    gradient = np.array([each.item() for each in torch.autograd.grad(gaussian, logs)])
    scales = log_site_scales(
        classifier.prior, classifier.labels, classifier.flips, classifier.sites
    )
    # GPyTorch's second and third parameters are variances.
    return gaussian.item() + scales, gradient * (1, 2, 2)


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
        np.log(list(vars(classifier.kernel).values())),
        jac=True,
        method="L-BFGS-B",
        bounds=np.log(_BOUNDS),
        options={"maxfun": _MAX_EVALUATIONS, "ftol": 1e-3},
    )
    return with_kernel(latest, result.x)
