// A deploy that asks first, in LangGraph.js. Run `npm install` in this folder, then `hitl-tui run`.
import { appendFileSync, mkdirSync } from "node:fs";
import { Annotation, END, START, StateGraph, interrupt } from "@langchain/langgraph";
import { z } from "zod";

const State = Annotation.Root({ version: Annotation<string>, approved: Annotation<boolean> });
const Answer = z.object({ approved: z.boolean(), reason: z.string().optional() });

function review(state: typeof State.State) {
  const question = `Deploy ${state.version} to production?`;
  const answer = interrupt({ question, version: state.version }, { responseSchema: Answer });
  return { approved: answer.approved };
}

function deploy(state: typeof State.State) {
  mkdirSync("scratch", { recursive: true });
  appendFileSync("scratch/deploys.txt", `${state.version}\n`);
  return {};
}

export const graph = new StateGraph(State)
  .addNode("review", review)
  .addNode("deploy", deploy)
  .addEdge(START, "review")
  .addConditionalEdges("review", (state) => (state.approved ? "deploy" : END), ["deploy", END])
  .compile();
