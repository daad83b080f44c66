-- Keeps Lua's tables, strings and collector busy for about a second, for `./dev demo` to record.
local function tree(depth)
  if depth == 0 then return {} end
  return { left = tree(depth - 1), right = tree(depth - 1) }
end

local function count(node)
  return node.left and 1 + count(node.left) + count(node.right) or 1
end

local kept, words = tree(17), {}
for round = 1, 12 do
  for n = 1, 30000 do words["word" .. n * round % 200000] = n end
  assert(count(tree(14)) < count(kept))
end
