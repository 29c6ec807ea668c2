"""The families of networks. Only `builders` imports torch, so planning can use the rest."""
