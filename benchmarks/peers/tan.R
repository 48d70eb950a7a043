# Arguments: OUTPUT TABLE.csv. Writes each row's probabilities under TAN, and prints the best times of fit and predict.
table <- read.csv(arguments[2], colClasses = "factor")
target <- names(table)[ncol(table)]
fit <- function() bn.fit(tree.bayes(table, target, root = names(table)[1]), table, method = "mle")
model <- fit()
predicted <- function() predict(model, table, prob = TRUE)
best <- function(call) min(replicate(4, system.time(call())[["elapsed"]]))
cat(best(fit), best(predicted), "\n")
write.table(t(attr(predicted(), "prob")), arguments[1], row.names = FALSE, col.names = FALSE)
