"""The linear classifiers that are not likelihoods: the perceptron and the SVM."""

from glmkit.classifiers.base import Classifier
from glmkit.classifiers.mistakes import NotSeparatedWarning, Perceptron, perceptron
from glmkit.classifiers.support import SVM, svm

__all__ = ["SVM", "Classifier", "NotSeparatedWarning", "Perceptron", "perceptron", "svm"]
