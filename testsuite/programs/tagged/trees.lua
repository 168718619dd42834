local function make(depth, item)
  if depth < 0 then return nil end
  return { item, make(depth - 1, item * 2), (make(depth - 1, item * 2 + 1)) }
end

local function sum(tree)
  if tree == nil then return 0 end
  return tree[1] + sum(tree[2]) + sum(tree[3])
end

local total = 0
for count = math.tointeger(arg[1]), 1, -1 do
  total = total + sum(make(16, count))
end
print(total)
