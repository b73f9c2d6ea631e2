# The benchmark gives the socket's address and the folder on the command line.
using Workerd = import "/workerd/workerd.capnp";

const config :Workerd.Config = (
  services = [
    (name = "main", worker = .counter),
    (name = "state", disk = (writable = true)),
    # In place of the default, which would let the worker reach the network.
    (name = "internet", network = (allow = [])),
  ],
  sockets = [(name = "http", http = (), service = "main")],
);

const counter :Workerd.Worker = (
  modules = [(name = "counter.mjs", esModule = embed "counter.mjs")],
  compatibilityDate = "2026-01-01",
  # Troupe's actors stay loaded between the rounds, so these do too.
  durableObjectNamespaces = [
    (className = "Counter", uniqueKey = "counter", enableSql = true, preventEviction = true),
  ],
  durableObjectStorage = (localDisk = "state"),
  bindings = [(name = "counters", durableObjectNamespace = "Counter")],
);
