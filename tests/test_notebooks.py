import nbformat
import pytest
from nbclient import NotebookClient
from tiny import ROOT, settings_for

NOTEBOOKS = ROOT / "notebooks"


@pytest.fixture(scope="module")
def sweep(overrides, tmp_path_factory):
    """Two learning rates of a tiny autoencoder."""
    from textmorph.experiment.main import run_training

    folder = tmp_path_factory.mktemp("sweep")
    for lr in (1e-3, 1e-2):
        trial = ["experiment=ae", f"model.lr={lr}", f"output_dir={folder}"]
        run_training(settings_for([*overrides, *trial]))
    return folder


def execute(name):
    """What the notebook prints, and how many pictures it shows."""
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
    NotebookClient(notebook, timeout=1200, resources={"metadata": {"path": NOTEBOOKS}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pictures = sum("image/png" in output.get("data", {}) for output in outputs)
    texts = [
        output.get("text") or output.get("data", {}).get("text/plain", "") for output in outputs
    ]
    return "".join(texts), pictures


def test_notebooks_store_no_outputs():
    notebooks = [nbformat.read(path, as_version=4) for path in NOTEBOOKS.glob("*.ipynb")]
    assert len(notebooks) == 3
    assert not any(cell.get("outputs") for notebook in notebooks for cell in notebook.cells)


def test_the_first_notebook_morphs_and_scores_with_the_shipped_model():
    text, _ = execute("1-morph-and-score")
    assert " 1.00  Let's start with the easy questions." in text
    assert "Middle sentences of 3 pairs" in text


def test_the_paper_notebook_shows_the_tables_and_figures_of_a_run(sweep, monkeypatch):
    monkeypatch.setenv("TEXTMORPH_RUNS", str(sweep))
    text, pictures = execute("2-reproduce-the-paper")
    assert "Table 5. Middle sentences of 20 pairs" in text
    assert "Table 7. Morph paths of 4 pairs" in text
    assert pictures == 3  # an autoencoder has no funnel


def test_the_sweep_notebook_shows_every_trial(sweep, monkeypatch):
    monkeypatch.setenv("TEXTMORPH_RUNS", str(sweep))
    text, pictures = execute("3-compare-a-sweep")
    assert "model.lr=0.001" in text
    assert "model.lr=0.01" in text
    assert pictures == 1
