"""usage: correct_scripts.py NAME. Ordinary, correct scripts, written without regard to how refaudit decides.

Each prints a result that is the same in every run. None of them leaks, so any finding is a false report.
"""
import os
import sys
import tempfile

SCRIPTS = ["train_and_validate", "collect_predictions", "generate_with_cache", "accumulate_gradients",
           "resume_from_checkpoint", "serve_varying_shapes", "recompute_activations", "lightning_fit",
           "conjugate_gradient", "jax_training"]


def seeded_torch():
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # cuBLAS needs this to give the same sums in every run.
    import torch
    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True, warn_only=True)
    return torch


def labelled_points(torch, count, features, classes):
    points = torch.randn(count, features)
    return torch.utils.data.TensorDataset(points, points[:, :classes].argmax(1))


def perceptron(torch, features, hidden, classes):
    return torch.nn.Sequential(torch.nn.Linear(features, hidden), torch.nn.ReLU(), torch.nn.Linear(hidden, hidden),
                               torch.nn.ReLU(), torch.nn.Linear(hidden, classes))


def train_and_validate():
    torch = seeded_torch()
    training, validation = torch.utils.data.random_split(labelled_points(torch, 5000, 256, 10), [4000, 1000])
    training_batches = torch.utils.data.DataLoader(training, batch_size=96, shuffle=True, pin_memory=True)
    validation_batches = torch.utils.data.DataLoader(validation, batch_size=256, pin_memory=True)
    model = perceptron(torch, 256, 1024, 10).cuda()
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 12)
    history, best_accuracy, best_weights = [], -1.0, {}
    for _ in range(12):
        model.train()
        losses = []
        for points, labels in training_batches:
            loss = torch.nn.functional.cross_entropy(model(points.cuda(non_blocking=True)), labels.cuda())
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.detach())
        schedule.step()
        model.eval()
        correct = torch.zeros((), device="cuda")
        with torch.no_grad():
            for points, labels in validation_batches:
                correct += (model(points.cuda()).argmax(1) == labels.cuda()).sum()
        accuracy = correct.item() / len(validation)
        history.append(torch.stack(losses).mean().item())
        if accuracy > best_accuracy:
            best_accuracy = accuracy
            best_weights = {name: value.clone() for name, value in model.state_dict().items()}
    model.load_state_dict(best_weights)
    return round(history[-1], 2), round(best_accuracy, 2)


def collect_predictions():
    torch = seeded_torch()
    import torchvision
    model = torchvision.models.resnet18(weights=None).cuda().eval()
    batches, targets = [], []
    with torch.inference_mode():
        for _ in range(150):
            images = torch.randn(64, 3, 64, 64, device="cuda")
            batches.append(model(images).softmax(1))
            targets.append(torch.randint(1000, (64,), device="cuda"))
        predictions, labels = torch.cat(batches), torch.cat(targets)
        in_top_five = (predictions.topk(5).indices == labels[:, None]).any(1)
    return tuple(predictions.shape), in_top_five.sum().item()


def generate_with_cache():
    torch = seeded_torch()
    import transformers
    config = transformers.LlamaConfig(vocab_size=1000, hidden_size=256, intermediate_size=512, num_hidden_layers=2,
                                      num_attention_heads=4, num_key_value_heads=4, max_position_embeddings=1024)
    model = transformers.LlamaForCausalLM(config).cuda().eval()
    answers = []
    with torch.no_grad():
        for prompt_length in (16, 48, 96):
            tokens, cache, answer = torch.randint(1000, (8, prompt_length), device="cuda"), None, []
            for _ in range(120):
                output = model(input_ids=tokens, past_key_values=cache, use_cache=True)
                tokens, cache = output.logits[:, -1].argmax(1, keepdim=True), output.past_key_values
                answer.append(tokens)
            answers.append(torch.cat(answer, 1).tolist())
    return [answer[0][:4] for answer in answers]


def accumulate_gradients():
    torch = seeded_torch()
    model = perceptron(torch, 512, 2048, 16).cuda()
    optimiser = torch.optim.AdamW(model.parameters(), lr=3e-4)
    scaler = torch.amp.GradScaler("cuda")
    average = torch.optim.swa_utils.AveragedModel(model)
    batches_per_step, total = 8, 0.0
    for batch in range(480):
        points = torch.randn(256, 512, device="cuda")
        with torch.autocast("cuda", dtype=torch.float16):
            loss = torch.nn.functional.cross_entropy(model(points), points[:, :16].argmax(1)) / batches_per_step
        scaler.scale(loss).backward()
        total += loss.item()
        if (batch + 1) % batches_per_step == 0:
            scaler.unscale_(optimiser)
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            scaler.step(optimiser)
            scaler.update()
            optimiser.zero_grad(set_to_none=True)
            average.update_parameters(model)
    return round(total, 1)


def resume_from_checkpoint():
    torch = seeded_torch()

    def train_one_stage(path):
        model = perceptron(torch, 256, 1024, 8).cuda()
        optimiser = torch.optim.Adam(model.parameters())
        step = 0
        if os.path.exists(path):
            checkpoint = torch.load(path, map_location="cuda")
            model.load_state_dict(checkpoint["model"])
            optimiser.load_state_dict(checkpoint["optimiser"])
            step = checkpoint["step"]
        for step in range(step + 1, step + 41):
            points = torch.randn(128, 256, device="cuda")
            loss = torch.nn.functional.cross_entropy(model(points), points[:, :8].argmax(1))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            if step % 20 == 0:
                torch.save({"model": model.state_dict(), "optimiser": optimiser.state_dict(), "step": step}, path)
        return step, round(loss.item(), 2)

    with tempfile.TemporaryDirectory() as folder:
        return [train_one_stage(os.path.join(folder, "last.pt")) for _ in range(8)][-1]


def serve_varying_shapes():
    torch = seeded_torch()
    import random
    embedding = torch.nn.Embedding(5000, 256).cuda()
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    encoder = torch.nn.TransformerEncoder(layer, 3, enable_nested_tensor=False).cuda().eval()
    shapes = random.Random(0)

    @torch.inference_mode()
    def answer(request):
        return encoder(embedding(request.cuda())).mean(1).argmax(1).tolist()

    # Requests in random order come first, and then an offline job that is sorted by length to save padding.
    requests = [(shapes.randint(1, 48), shapes.randint(8, 384)) for _ in range(200)]
    requests += [(32, length) for length in range(16, 1024, 8)]
    return sum(sum(answer(torch.randint(5000, shape))) for shape in requests)


def recompute_activations():
    torch = seeded_torch()
    from torch.utils.checkpoint import checkpoint
    blocks = torch.nn.ModuleList(torch.nn.Sequential(torch.nn.LayerNorm(256), torch.nn.Linear(256, 1024),
                                                     torch.nn.GELU(), torch.nn.Dropout(0.1), torch.nn.Linear(1024, 256))
                                 for _ in range(24)).cuda()
    optimiser = torch.optim.SGD(blocks.parameters(), lr=0.01, momentum=0.9)
    for _ in range(30):
        inputs = torch.randn(16, 256, 256, device="cuda")
        hidden = inputs
        for block in blocks:
            hidden = hidden + checkpoint(block, hidden, use_reentrant=False)
        loss = torch.nn.functional.mse_loss(hidden, inputs.roll(1, 2))
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    return round(loss.item(), 2)


def lightning_fit():
    torch = seeded_torch()
    import lightning

    class Classifier(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.network = perceptron(torch, 128, 512, 4)
            self.validation_outputs = []

        def training_step(self, batch, index):
            loss = torch.nn.functional.cross_entropy(self.network(batch[0]), batch[1])
            self.log("loss", loss, on_epoch=True)
            return loss

        def validation_step(self, batch, index):
            self.validation_outputs.append(self.network(batch[0]).argmax(1) == batch[1])

        def on_validation_epoch_end(self):
            self.log("accuracy", torch.cat(self.validation_outputs).float().mean())
            self.validation_outputs.clear()

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters())

    trainer = lightning.Trainer(accelerator="gpu", devices=1, max_epochs=6, logger=False, enable_checkpointing=False,
                                enable_progress_bar=False, enable_model_summary=False)
    training, validation = (torch.utils.data.DataLoader(labelled_points(torch, count, 128, 4), batch_size=64)
                            for count in (3200, 1280))
    trainer.fit(Classifier(), training, validation)
    return round(trainer.callback_metrics["accuracy"].item(), 2)


def conjugate_gradient():
    import cupy

    def laplacian(grid):
        result = 4 * grid
        result[1:] -= grid[:-1]
        result[:-1] -= grid[1:]
        result[:, 1:] -= grid[:, :-1]
        result[:, :-1] -= grid[:, 1:]
        return result

    def solve(source):
        solution, residual, direction = cupy.zeros_like(source), source.copy(), source.copy()
        norms = [(residual * residual).sum()]
        while len(norms) < 1500 and float(norms[-1] / norms[0]) > 1e-12:
            product = laplacian(direction)
            length = norms[-1] / (direction * product).sum()
            solution += length * direction
            residual -= length * product
            norms.append((residual * residual).sum())
            direction = residual + norms[-1] / norms[-2] * direction
        return len(norms), round(float(solution.max()), 1)

    return [solve(cupy.ones((side, side))) for side in (128, 256, 512)]


def jax_training():
    import jax
    import jax.numpy as jnp
    import optax
    key, first, second = jax.random.split(jax.random.key(0), 3)
    weights = {"hidden": jax.random.normal(first, (128, 512)) * 0.05,
               "output": jax.random.normal(second, (512, 8)) * 0.05}
    optimiser = optax.adam(1e-3)
    state = optimiser.init(weights)

    def loss_of(weights, points):
        logits = jax.nn.relu(points @ weights["hidden"]) @ weights["output"]
        return optax.softmax_cross_entropy_with_integer_labels(logits, points[:, :8].argmax(1)).mean()

    @jax.jit
    def train_step(weights, state, key):
        key, batch_key = jax.random.split(key)
        loss, gradients = jax.value_and_grad(loss_of)(weights, jax.random.normal(batch_key, (256, 128)))
        updates, state = optimiser.update(gradients, state, weights)
        return optax.apply_updates(weights, updates), state, key, loss

    means = []
    for _ in range(10):
        losses = []
        for _ in range(60):
            weights, state, key, loss = train_step(weights, state, key)
            losses.append(loss)
        means.append(float(jnp.stack(losses).mean()))
    return round(means[-1], 1)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in SCRIPTS:
        sys.exit(f"usage: correct_scripts.py NAME, where NAME is one of {', '.join(SCRIPTS)}")
    print(globals()[sys.argv[1]]())
