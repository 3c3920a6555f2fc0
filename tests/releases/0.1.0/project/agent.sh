[ -e paint ] && task=sweep || task=paint
echo ok >$task
sed "s/\[ \] $task/[x] $task/" PLAN.md >ticked && mv ticked PLAN.md
echo "I did $task."
