"""Muon (Jordan et al., 2024), which suits hidden layers better than Adam does, and Adam for the rest.

torch's own are not used. Making one imports torch's compiler, which takes longer than most fine-tuning does,
and its Muon works in bfloat16, which many CPUs can only emulate.
"""

from collections.abc import Callable, Iterable
from functools import partial

import torch
from torch import Tensor

from runners.models.parts.device import quick_precision

MOMENTUM = 0.9
ADAM_BETAS = (0.9, 0.98)
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Muon:
    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        self._matrices = list(matrices)
        self.state = [torch.zeros_like(matrix) for matrix in self._matrices]
        self._weight_decay = weight_decay

    def step(self, learning_rate: float, each: Callable = map) -> None:
        """Moves the matrices by their gradients. `each` may be a thread pool's map."""
        list(each(partial(self._move, learning_rate), self._matrices, self.state))

    @torch.no_grad()
    def _move(self, learning_rate: float, matrix: Tensor, momentum: Tensor) -> None:
        assert matrix.grad is not None
        momentum.lerp_(matrix.grad, 1 - MOMENTUM)
        with quick_precision(matrix.device):
            direction = _orthogonalised(matrix.grad.lerp(momentum, MOMENTUM))
        # This makes a step as long as Adam's, so that one learning rate serves both.
        length = 0.2 * max(matrix.shape) ** 0.5
        matrix.mul_(1 - learning_rate * self._weight_decay).sub_(direction, alpha=learning_rate * length)


class Adam:
    def __init__(self, weights: Iterable[Tensor]) -> None:
        self._weights = list(weights)
        self.state = [each.new_zeros(2, *each.shape) for each in self._weights]

    @torch.no_grad()
    def step(self, learning_rate: float, number: int) -> None:
        """Moves the weights by their gradients. `number` counts the steps from 1."""
        first, second = ADAM_BETAS
        for weights, (mean, square) in zip(self._weights, self.state, strict=True):
            assert weights.grad is not None
            mean.lerp_(weights.grad, 1 - first)
            square.lerp_(weights.grad.square(), 1 - second)
            size = (square / (1 - second**number)).sqrt() + 1e-8
            weights.addcdiv_(mean, size, value=-learning_rate / (1 - first**number))


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Moves every singular value towards 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(4):
        square = matrix @ matrix.T
        matrix = matrix.addmm(square.addmm(square, square, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
