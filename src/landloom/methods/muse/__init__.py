"""WEASEL+MUSE (Schäfer et al.): bags of Fourier words, weighed by logistic regression."""
