"""Reading an agent from a file."""

import os
from pathlib import Path
from typing import Any

from fastolrm.backends import get_backend
from fastolrm.formats import agents
from fastolrm.formats.compression import decompressed_by_content
from fastolrm.formats.files import located, locating
from fastolrm.hints import BackendName
from fastolrm.learners import old_pickles, stand_ins
from fastolrm.learners.columns import require
from fastolrm.learners.options import AGENTS, own_class
from fastolrm.learners.released import ATTRIBUTES, migrate
from fastolrm.learners.state import restore
from fastolrm.model import ModelError

stand_ins.install()


def load_agent(path: str | os.PathLike[str], *, backend: BackendName | None = None) -> Any:
    """Read an agent that `agent.save` wrote, or that version 0.1.0 pickled. Nothing in the file is run as code.

    Parameters
    ----------
    path : str or path
        The content tells which kind of file it is, and whether it is compressed.
    backend : {"numba", "reference"}, optional
        By default, the one that the agent had.

    Returns
    -------
    Agent
        It has the class of the original, and carries on as that would. A learner from 0.1.0 keeps what it had learnt,
        and plans anew at its next step.

    Raises
    ------
    ModelError
        If the file is damaged, is of a newer version, or holds anything but an agent.
    OSError
        If the file cannot be read.

    Examples
    --------
    >>> import pathlib, tempfile, fastolrm as fo
    >>> env = fo.Environment(fo.environments.riverswim())
    >>> agent = fo.OLRM2(env.known(), bounds="tight")
    >>> _ = fo.run(agent, env, 500)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     agent.save(pathlib.Path(folder, "agent.npz"))
    ...     loaded = fo.load_agent(pathlib.Path(folder, "agent.npz"))
    >>> fo.run(loaded, env, 500).total_reward == fo.run(agent, env, 500).total_reward
    True
    """
    path, chosen = Path(path), None if backend is None else get_backend(backend).name
    with locating(path):
        data = decompressed_by_content(path.read_bytes())
        if not data.startswith(agents.ARCHIVE_START):
            return _migrated(data, chosen)
    state = agents.read(path, data)
    try:
        agent = object.__new__(own_class(state.header.get("class"), AGENTS))
        restore(agent, state, backend=chosen)
    except ValueError as error:  # an option is refused as it would be in a call
        raise located(path, None, str(error)) from None
    return agent


def _migrated(data: bytes, backend: str | None) -> Any:
    try:
        name, attributes = old_pickles.read(data)
        extra = ", ".join(sorted(attributes.keys() - ATTRIBUTES))
        require(not extra, f"the agent has attributes of your own ({extra}). If you trust the file, use pickle.load")
        agent = object.__new__(own_class(name, AGENTS))
        migrate(agent, attributes, backend)
    except ModelError:
        raise
    except Exception as error:  # any value in a pickle may be of any type
        raise ModelError(f"the pickle is damaged: {type(error).__name__}: {error}") from None
    return agent
