"""The methods that learn by gradient descent, by name."""

from fewsound.errors import DataError
from fewsound.training.methods.episodic import EPISODIC_SSHLO, EPISODIC_SSLO, EPISODIC_TSLO
from fewsound.training.methods.matching import MATCHING
from fewsound.training.methods.method import Method
from fewsound.training.methods.protonet import PROTONET
from fewsound.training.methods.sshlo import SSHLO, SSHLO_WITHOUT_CE, SSHLO_WITHOUT_CL
from fewsound.training.methods.sslo import SSLO
from fewsound.training.methods.tslo import TSLO

_BATCHED = (SSLO, TSLO, SSHLO, SSHLO_WITHOUT_CE, SSHLO_WITHOUT_CL)
_EPISODIC = (PROTONET, MATCHING, EPISODIC_SSLO, EPISODIC_TSLO, EPISODIC_SSHLO)
METHODS = {method.name: method for method in (*_BATCHED, *_EPISODIC)}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise DataError(f"unknown method '{name}': choose from {', '.join(METHODS)}, whiten")
    return METHODS[name]
