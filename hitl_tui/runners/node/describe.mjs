// What the desk wants to know of a graph's code.
const EMPTY_FUNCTION = /^[\w\s$]*(\([\w\s$,]*\))?\s*(=>)?\s*(\{\s*(return\s*(\{\s*\})?;?)?\s*\}|\(\{\s*\}\))$/;

function* levels(graph, prefix = "") {
  yield [prefix, graph];
  for (const [name, node] of Object.entries(graph.nodes)) {
    const inside = node.subgraphs?.length ? node.subgraphs : [node.bound];
    for (const subgraph of inside) if (subgraph?.nodes) yield* levels(subgraph, `${prefix}${name}/`);
  }
}

export function describe(graph) {
  const info = { nodes: [], before: [], after: [], empty_nodes: [], tool_nodes: [] };
  info.channels = Object.keys(graph.channels);
  info.reducers = info.channels.filter((key) => graph.channels[key].lc_graph_name !== "LastValue");
  const declares = (nodes, name) => nodes === "*" || nodes?.includes(name);
  for (const [prefix, level] of levels(graph)) {
    for (const [name, node] of Object.entries(level.nodes)) {
      if (name === "__start__") continue;
      info.nodes.push(prefix + name);
      if (declares(level.interruptBefore, name)) info.before.push(prefix + name);
      if (declares(level.interruptAfter, name)) info.after.push(prefix + name);
      if (EMPTY_FUNCTION.test(String(node.bound?.func))) info.empty_nodes.push(prefix + name);
      const isCustomary = ["tools", "tool_node"].includes(name) && level.channels.messages && !node.bound?.nodes;
      if (isCustomary || node.bound?.constructor.name === "ToolNode") info.tool_nodes.push(prefix + name);
    }
  }
  return info;
}

export async function edges(graph) {
  return (await graph.getGraphAsync()).edges.map((e) => [e.source, e.target, Boolean(e.conditional)]);
}

export const stateKeys = (graph) => graph.builder && Object.keys(graph.builder.channels);

export function inputSchema(graph) {
  const keys = stateKeys(graph) ?? [];
  return { type: "object", properties: Object.fromEntries(keys.map((key) => [key, {}])) };
}

export function source(graph, where) {
  for (const [prefix, level] of levels(graph)) {
    const name = where.slice(prefix.length);
    if (where.startsWith(prefix) && level.nodes[name]) {
      const routers = Object.values(level.builder?.branches?.[name] ?? {}).map((branch) => branch.path);
      return [level.nodes[name].bound, ...routers].map((part) => String(part?.func ?? "")).join("\n");
    }
  }
  return "";
}
