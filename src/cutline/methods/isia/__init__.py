"""ISIA (Liang et al. 2017): its method, its LSTMs and their training."""
