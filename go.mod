module phylo

go 1.26.8
