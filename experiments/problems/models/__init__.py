"""Problems made from models as people have them: PyMC, NumPyro and plain NumPy functions."""
