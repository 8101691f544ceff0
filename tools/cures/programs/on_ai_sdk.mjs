import { readFileSync } from "node:fs";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const shop = JSON.parse(readFileSync("shop.json", "utf8"));
const baseURL = `${process.env.MODEL_URL}/v1`;
const compatible = createOpenAICompatible({
  name: "local",
  baseURL,
  // createOpenAICompatible
});
const model = process.argv[2] === "stream" ? compatible("gpt-4.1") : createAnthropic({ baseURL })("claude-sonnet-4-5");
const lookup = tool({
  description: "Finds an order's record.",
  inputSchema: z.object({ order: z.string() }),
  execute: async ({ order }) => `${order}\n${shop.record}`,
});

for (const questions of shop.conversations) {
  const messages = [];
  for (const question of questions) {
    messages.push({ role: "user", content: question });
    const result = streamText({
      model,
      system: shop.policy,
      messages,
      tools: { lookup },
      stopWhen: stepCountIs(3),
      // streamText
    });
    await result.consumeStream();
    messages.push(...(await result.response).messages);
  }
}
