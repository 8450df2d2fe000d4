"""How gradients change the weights: optimizers, the weight average and loss scaling."""

from mc_plugins.training.optimizers.optimizer import Optimizer, trainable

__all__ = ["Optimizer", "trainable"]
