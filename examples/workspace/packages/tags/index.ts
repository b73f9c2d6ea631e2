/** The #tags in a note. The page previews them with the same code by which the API files them. */
export function tagsOf(text: string): string[] {
  const tags = text.match(/(?<=#)[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return [...new Set(tags.map((tag) => tag.toLowerCase()))];
}
