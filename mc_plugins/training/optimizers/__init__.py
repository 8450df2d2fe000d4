"""How gradients change the weights: optimizers, the weight average and loss scaling."""

from mc_plugins.training.optimizers.optimizer import Adadelta, Adam, Muon, Optimizer, Sgd, trainable

__all__ = ["Adadelta", "Adam", "Muon", "Optimizer", "Sgd", "trainable"]
