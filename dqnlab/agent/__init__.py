"""What stands behind `DeepQNetwork` and the Q table: replay, layers, the session, saving."""
