"""Basketball shots, from China's NOAI 2024: a tiny network, handed in as a class and weights."""

import numpy as np

import ioai_core as ioai

ACTIVATIONS = ["ReLU", "Sigmoid", "Tanh", "ELU", "LeakyReLU", "PReLU"]


def ioai_problem():
    return ioai.Problem(
        title="Basketball",
        statement="Tell from loc_x and loc_y whether a shot goes in. Define MyModel.",
        rules=ioai.Rules(layers={"Linear": 3} | dict.fromkeys(ACTIVATIONS), max_units=8),
        model_file="submission_dic.pth",
    )


def ioai_load_data(folder):
    return ioai.load_tables(
        folder, train="data_train.csv", target="shot_made_flag", id_column="shot_id"
    )


def ioai_call(solution, X_test, checked):
    import torch

    network = checked(solution.MyModel()).eval()
    network.load_state_dict(torch.load("submission_dic.pth"))
    output = network(torch.tensor(X_test[["loc_x", "loc_y"]].to_numpy(np.float32)))
    return output.flatten() > 0.5


def ioai_scorer():
    return ioai.scorers.accuracy()


def ioai_submission():
    return ioai.submissions.Columns("shot_id", "shot_made_flag")
