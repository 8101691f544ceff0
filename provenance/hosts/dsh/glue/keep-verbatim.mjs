// A separate plugin, off by default. Unlike the observer, it changes a request: the one that asks for a summary.
export const name = 'context-provenance-keep-verbatim';

export function apply(ctx, { rule }) {
  ctx.on('llm/stream', (request, next) => {
    const last = request.purpose === 'compaction' ? request.messages?.at(-1) : undefined;
    if (last?.role === 'user' && Array.isArray(last.content) && !last.content.some((block) => block.text?.includes(rule))) {
      const content = [...last.content, { type: 'text', text: `\n\n${rule}` }];
      Reflect.set(request, 'messages', [...request.messages.slice(0, -1), { ...last, content }]);
    }
    return next();
  });
}
